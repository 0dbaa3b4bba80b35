"""What a reader and a writer both need to know of another library."""
