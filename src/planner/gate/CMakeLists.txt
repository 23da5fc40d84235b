refit_folder(gate USES placement)
