from sherpa.cli.main import main

main()
