"""What is personal data, how is it spelt, and whose is it?"""
