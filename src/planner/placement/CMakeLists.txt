refit_folder(placement USES core)
