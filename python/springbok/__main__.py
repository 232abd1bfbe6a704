from springbok.launcher import main

main()
