from hillrace.cli.main import main

main()
