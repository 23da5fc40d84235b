refit_folder(model USES base)
