"""Where in a corpus does a label stand, and near what?"""
