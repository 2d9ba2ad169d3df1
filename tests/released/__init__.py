"""The two promises: a release's programs keep working, and what it stored keeps opening."""
