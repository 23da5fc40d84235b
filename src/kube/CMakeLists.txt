find_package(CURL REQUIRED)

refit_folder(kube USES base LIBRARIES CURL::libcurl)
