from replicalab.cli import main

main(prog_name="replicalab")
