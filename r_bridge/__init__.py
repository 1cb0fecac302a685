"""R behind the backend protocols, through rpy2."""
