idf_component_register(INCLUDE_DIRS ".")
