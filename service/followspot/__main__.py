from followspot.cli import main

main()
