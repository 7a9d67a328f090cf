"""Where input comes from: files, folders, standard input and a Git ref."""
