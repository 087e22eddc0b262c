from unlid.cli import main

main()
