from unabridged.cli import main

main()
