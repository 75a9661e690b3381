from logparse.cli import main

main(prog_name="segments")
