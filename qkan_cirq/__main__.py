from qkan_cirq.cli.app import main

main()
