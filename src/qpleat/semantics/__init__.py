"""What a program means: how it is executed, and where its functions and leaves are."""
