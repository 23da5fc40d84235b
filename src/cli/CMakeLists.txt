refit_folder(cli USES engine sim)
