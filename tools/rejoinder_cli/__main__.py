from rejoinder_cli.main import main

main()
