frazil_layer(base)
