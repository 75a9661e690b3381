"""The configuration in force: keys, layers, and the text formats that people bring."""
