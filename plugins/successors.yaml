# For a config's `prefer`: each released plugin whose ops have moved, and the plugins that hold them.
{}
