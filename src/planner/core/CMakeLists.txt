refit_folder(core USES model)
