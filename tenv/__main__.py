from tenv.cli.main import main

main()
