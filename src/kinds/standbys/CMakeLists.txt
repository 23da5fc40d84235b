refit_folder(standbys USES engine)
