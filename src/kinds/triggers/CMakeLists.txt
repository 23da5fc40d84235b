refit_folder(triggers USES engine)
