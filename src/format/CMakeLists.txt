frazil_layer(format USES base)
