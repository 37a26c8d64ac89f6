from tf_stamps.commands.main import main

main()
