"""The built-in plugins. Each loads through an entry point and imports what any third party may."""
