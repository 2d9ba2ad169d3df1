from knobwise.cli import main

main(prog_name="knobwise")
