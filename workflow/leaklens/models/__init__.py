"""How is a model fetched, loaded, asked, scored and trained?"""
