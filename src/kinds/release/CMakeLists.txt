refit_folder(release USES engine)
