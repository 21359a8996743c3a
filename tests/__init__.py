import sys

# Container images often turn bytecode off, and every worker would then compile each library that it imports.
sys.dont_write_bytecode = False
