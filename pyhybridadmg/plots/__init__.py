"""Pictures of graphs, searches and studies."""
