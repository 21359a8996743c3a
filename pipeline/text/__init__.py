"""Text as such: cleaning, redaction, words and tokens."""
