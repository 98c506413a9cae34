from treecli.cli.main import main

main()
