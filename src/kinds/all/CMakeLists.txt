refit_folder(kinds USES packages holds operations daemonsets standbys triggers release notices history)
