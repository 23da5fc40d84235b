refit_folder(steps USES core)
