frazil_layer(storage USES base)
