refit_folder(authoring USES agent)
