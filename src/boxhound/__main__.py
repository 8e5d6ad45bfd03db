from boxhound.cli import main

main()
