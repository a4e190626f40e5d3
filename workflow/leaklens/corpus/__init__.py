"""How is a file of training data read and written?"""
