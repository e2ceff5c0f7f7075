from owleye.cli import main

main()
