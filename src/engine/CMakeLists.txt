refit_folder(engine USES planner kube)
