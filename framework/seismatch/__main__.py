from seismatch.cli import main

main()
