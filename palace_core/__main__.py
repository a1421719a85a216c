from palace_core.cli import main

main()
