refit_folder(operator USES engine)
