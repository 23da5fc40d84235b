refit_folder(history USES engine)
