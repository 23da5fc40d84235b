refit_folder(packages USES engine)
