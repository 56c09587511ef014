"""Filling the untranslated entries of gettext and XLIFF files."""
