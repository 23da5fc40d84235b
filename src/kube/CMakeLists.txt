find_package(CURL REQUIRED GLOBAL)
# A program with the property REFIT_STATIC brings a libcurl of its own.
add_library(refit_curl INTERFACE)
target_link_libraries(refit_curl INTERFACE $<$<NOT:$<BOOL:$<TARGET_PROPERTY:REFIT_STATIC>>>:CURL::libcurl>)

refit_folder(kube USES base LIBRARIES refit_curl)
